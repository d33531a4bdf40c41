from evocore import testing


@testing.each_check(*testing.components("evocore_swarm"))
def test_conformance(check):
    check()
