"""The Analysis model: the only definition of the settings."""
