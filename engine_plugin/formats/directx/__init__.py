"""DirectX .x: text, binary and MSZIP."""
