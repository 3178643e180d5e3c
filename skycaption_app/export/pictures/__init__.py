"""Results as pictures: contact sheets, chips, and what is drawn on them."""
