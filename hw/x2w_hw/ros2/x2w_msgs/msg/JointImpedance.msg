# Each named drive applies effort + stiffness * position error + damping * velocity error, in SI units.
std_msgs/Header header
string[] name
float64[] position
float64[] velocity
float64[] effort
float64[] stiffness
float64[] damping
