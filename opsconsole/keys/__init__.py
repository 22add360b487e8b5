"""Where the encryption and signing keys are kept, and how they are replaced."""
