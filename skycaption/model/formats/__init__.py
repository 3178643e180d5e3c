"""What only model folders of an older format need."""
