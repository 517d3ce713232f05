TEXT = "Hello from layer 1"
