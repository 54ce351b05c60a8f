"""What every layer uses: files, limits, threads, records and notebook display."""
