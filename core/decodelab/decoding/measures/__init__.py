"""The built-in measures, each written once over the predictions of many regions."""
