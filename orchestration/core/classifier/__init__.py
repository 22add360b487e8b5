"""The n-gram text classifier. `features` and `calibration` import SciPy, so import them late."""
