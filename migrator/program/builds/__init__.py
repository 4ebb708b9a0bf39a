"""What is built, from which sources and with which flags."""
