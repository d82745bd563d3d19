"""What every model is built on: the snapshot, the scorer interface, masking and calibration."""
