"""The builder's forms. Their shape follows the file and the typing, so they are not Django's."""
