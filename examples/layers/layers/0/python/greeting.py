TEXT = "Hello from layer 0"
