"""`python -m evocore`."""

from evocore.cli.main import entry

if __name__ == "__main__":
    entry()
