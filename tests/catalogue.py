"""The package's own catalogue, for tests that need no folder of a user's."""

from futexlab.catalogue import load_catalogue

CATALOGUE = load_catalogue()
