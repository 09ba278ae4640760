acme_msgs/MessageHeader header
float64[] unused
bool[3] flags
Command[] joints
