MessageHeader header
Joint[] joints
uint8 bus_error
