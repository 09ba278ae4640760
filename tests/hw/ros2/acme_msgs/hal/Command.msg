string<=64 name
uint8 mode
float64 position
float64 velocity
float64 effort
float32 stiffness
float32 damping
