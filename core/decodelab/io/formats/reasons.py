"""The reasons for which a regressor is not imported as a sample, shared by all readers."""

CONSTANT = "run constants"
CONTRAST = "contrasts between conditions"
DERIVATIVE = "derivatives of the HRF"
MODULATOR = "parametric modulators or interactions"
NO_EVENTS = "conditions without events in a run"
NO_ONSETS = "motion or other regressors without onsets"
SHARED = "estimates that several runs share"
