builtin_interfaces/Time stamp
uint32 sequence
string frame_id
builtin_interfaces/Time meas_stamp
