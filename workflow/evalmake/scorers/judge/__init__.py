"""A model that grades responses. Its calls are ordinary requests, in a second round."""
