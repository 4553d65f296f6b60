"""What terms are called. Names change no count, checksum or task id."""
