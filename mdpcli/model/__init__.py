"""The one model that every format builds and every algorithm reads."""
