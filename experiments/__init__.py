"""The scripts behind `make data` and `make reproduce`."""
