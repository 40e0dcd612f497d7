"""One module for each format. One that reads JSON has `recognises` and `read`, and a row in `shapes.py`."""
