from pycosim.vehicles.source import in_si as in_si
