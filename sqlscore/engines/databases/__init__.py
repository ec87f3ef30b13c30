"""Tables and views in a database: connecting, finding them, and creating them."""
