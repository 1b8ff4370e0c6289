"""Where pycosim writes, what it caches, and the formats that it reads back."""
