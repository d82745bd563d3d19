"""Language models, on this computer or at an endpoint, behind one cached interface."""
