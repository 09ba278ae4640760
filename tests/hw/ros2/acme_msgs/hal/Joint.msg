uint8 HEALTHY=0
string name  # as in the URDF
float64 position
float64 velocity
float64 effort
int16 coil_temp
int16 motor_temp
uint8 error 0
