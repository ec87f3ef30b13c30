"""Reading numbers, booleans and dates as people write them."""
