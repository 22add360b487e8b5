"""The builder's forms, which are not Django forms because their fields vary with the draft."""
