"""GraphSAGE and GAT as link predictors."""
