"""The measures of Gymnasium's LunarLander, in metres, kilograms and seconds.

Here x runs from the centre of the pad, and y up from the foot of the world.
"""

PIXEL = 1 / 30  # Gymnasium gives its shapes in these
DT = 1 / 50
GRAVITY = 10.0

HALF_WIDTH, HEIGHT = 10.0, 400 * PIXEL
POINTS, SPACING = 11, 2.0  # of the terrain
PAD_LEVEL = HEIGHT / 4  # before smoothing
SMOOTHING = 0.33  # the weight of each of three neighbouring heights

# The hull's outline about its origin, where both legs are hinged.
HULL = tuple(
    (x * PIXEL, y * PIXEL)
    for x, y in ((-14, 17), (-17, 0), (-17, -10), (17, -10), (17, 0), (14, 17))
)
# A leg is a box, whose centre lies this far outward of the hinge and below it at a fold of 0.
LEG_OUT, LEG_DOWN = 20 * PIXEL, 18 * PIXEL
LEG_HALF_WIDTH, LEG_HALF_LENGTH = 2 * PIXEL, 8 * PIXEL

ZERO_HEIGHT = PAD_LEVEL + LEG_DOWN  # where the observed height is 0
