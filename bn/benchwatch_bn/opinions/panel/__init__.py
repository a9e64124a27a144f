"""The classifiers as a panel beside the network. Only `training` and what it uses need sklearn."""
