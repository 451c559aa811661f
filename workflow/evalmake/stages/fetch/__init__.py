"""The stages that download datasets and models, so that no later one needs the network."""
