string sku
# Where its shelf is, in metres on the map.
float64 x
float64 y
