"""Running an encoder: devices, sessions and packing."""
