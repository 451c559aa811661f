"""What an attempt uses: CPU, memory, and its own GPUs' time, memory and energy."""
