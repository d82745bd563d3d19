"""Questions about dependence, answered from the links around a few firms."""
