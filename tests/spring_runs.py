"""Short rig runs to fit surrogates on."""

ROUGH = {"motion": "iso:A,low=0.03,high=1", "duration": 5, "keep": 5}
RUNS = [
    ROUGH | {"name": "low", "peak": 0.06, "pressure": 2.4e5},
    ROUGH | {"name": "high", "peak": 0.05, "pressure": 3.6e5, "valve": "switch"},
    ROUGH | {"name": "slow", "motion": "sine:amplitude=0.02,frequency=0.5", "pressure": 3e5, "valve": "shut"},
    ROUGH | {"name": "unseen", "peak": 0.03, "pressure": 2.8e5, "valve": "switch"},
]
