<?xml version="1.0"?>
<!-- A stand-in for the X2W. It has the real robot's joints; every name, length, mass and limit is a guess.
     x is forward and z is up. Camera frames look along z, with x to the image's right and y down. -->
<robot name="x2w_stand_in">
  <material name="shell"><color rgba="0.9 0.9 0.92 1"/></material>
  <material name="dark"><color rgba="0.13 0.13 0.15 1"/></material>
  <link name="base_link">
    <inertial><origin xyz="0 0 0.14"/><mass value="70"/><inertia ixx="1.51" iyy="1.51" izz="2.55" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.14"/><geometry><cylinder radius="0.27" length="0.2"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.14"/><geometry><cylinder radius="0.27" length="0.2"/></geometry></collision>
  </link>
  <link name="wheel_front_left_link">
    <inertial><origin xyz="0 0 0" rpy="0 1.5708 0"/><mass value="1.5"/><inertia ixx="0.00271" iyy="0.00271" izz="0.0048" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.08" length="0.05"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="wheel_front_left" type="continuous">
    <parent link="base_link"/><child link="wheel_front_left_link"/><origin xyz="0.15 0.25981 0.08" rpy="0 0 1.0472"/>
    <axis xyz="-1 0 0"/><limit velocity="12" effort="20"/>
  </joint>
  <link name="wheel_front_right_link">
    <inertial><origin xyz="0 0 0" rpy="0 1.5708 0"/><mass value="1.5"/><inertia ixx="0.00271" iyy="0.00271" izz="0.0048" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.08" length="0.05"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="wheel_front_right" type="continuous">
    <parent link="base_link"/><child link="wheel_front_right_link"/><origin xyz="0.15 -0.25981 0.08" rpy="0 0 -1.0472"/>
    <axis xyz="-1 0 0"/><limit velocity="12" effort="20"/>
  </joint>
  <link name="wheel_rear_link">
    <inertial><origin xyz="0 0 0" rpy="0 1.5708 0"/><mass value="1.5"/><inertia ixx="0.00271" iyy="0.00271" izz="0.0048" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.08" length="0.05"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="wheel_rear" type="continuous">
    <parent link="base_link"/><child link="wheel_rear_link"/><origin xyz="-0.3 0 0.08" rpy="0 0 3.1416"/>
    <axis xyz="-1 0 0"/><limit velocity="12" effort="20"/>
  </joint>
  <link name="shank_link">
    <inertial><origin xyz="0 0 0.16"/><mass value="6"/><inertia ixx="0.0586" iyy="0.0586" izz="0.0147" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.16"/><geometry><cylinder radius="0.07" length="0.32"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.16"/><geometry><cylinder radius="0.07" length="0.32"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.08" length="0.18"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="waist_ankle" type="revolute">
    <parent link="base_link"/><child link="shank_link"/><origin xyz="-0.02 0 0.29" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.3" upper="0.5" velocity="1.0" effort="400"/>
  </joint>
  <link name="thigh_link">
    <inertial><origin xyz="0 0 0.16"/><mass value="5"/><inertia ixx="0.0488" iyy="0.0488" izz="0.0123" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.16"/><geometry><cylinder radius="0.07" length="0.32"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.16"/><geometry><cylinder radius="0.07" length="0.32"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.08" length="0.18"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="waist_knee" type="revolute">
    <parent link="shank_link"/><child link="thigh_link"/><origin xyz="0 0 0.32" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="0.0" upper="2.2" velocity="1.0" effort="400"/>
  </joint>
  <link name="pelvis_link">
    <inertial><origin xyz="0 0 0" rpy="1.5708 0 0"/><mass value="2.5"/><inertia ixx="0.0108" iyy="0.0108" izz="0.008" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.08" length="0.18"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.08" length="0.18"/></geometry></collision>
  </link>
  <joint name="waist_hip" type="revolute">
    <parent link="thigh_link"/><child link="pelvis_link"/><origin xyz="0 0 0.32" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.2" upper="1.0" velocity="1.0" effort="250"/>
  </joint>
  <link name="torso_link">
    <inertial><origin xyz="0 0 0.19"/><mass value="9"/><inertia ixx="0.109" iyy="0.109" izz="0.045" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.19"/><geometry><cylinder radius="0.1" length="0.34"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.19"/><geometry><cylinder radius="0.1" length="0.34"/></geometry></collision>
    <visual><origin xyz="0 0 0.33" rpy="1.5708 0 0"/><geometry><cylinder radius="0.06" length="0.32"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="waist_yaw" type="revolute">
    <parent link="pelvis_link"/><child link="torso_link"/><origin xyz="0 0 0.08" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.5" upper="1.5" velocity="1.5" effort="100"/>
  </joint>
  <link name="neck_link">
    <inertial><origin xyz="0 0 0.05"/><mass value="0.5"/><inertia ixx="0.00057" iyy="0.00057" izz="0.000306" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.035" length="0.1"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.035" length="0.1"/></geometry></collision>
  </link>
  <joint name="head_yaw" type="revolute">
    <parent link="torso_link"/><child link="neck_link"/><origin xyz="0 0 0.38" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.4" upper="1.4" velocity="2.5" effort="10"/>
  </joint>
  <link name="head_link">
    <inertial><origin xyz="0 0 0.06"/><mass value="1.2"/><inertia ixx="0.00347" iyy="0.00347" izz="0.00347" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.06"/><geometry><sphere radius="0.085"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.06"/><geometry><sphere radius="0.085"/></geometry></collision>
    <visual><origin xyz="0.075 0 0.06"/><geometry><box size="0.03 0.12 0.035"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="head_pitch" type="revolute">
    <parent link="neck_link"/><child link="head_link"/><origin xyz="0 0 0.12" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-0.6" upper="1.1" velocity="2.5" effort="10"/>
  </joint>
  <link name="head_camera_frame"/>
  <joint name="head_camera_mount" type="fixed">
    <parent link="head_link"/><child link="head_camera_frame"/><origin xyz="0.095 0 0.06" rpy="-1.5708 0 -1.5708"/>
  </joint>
  <link name="left_shoulder_link">
    <inertial><origin xyz="0 0 0"/><mass value="1.0"/><inertia ixx="0.00144" iyy="0.00144" izz="0.00144" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.06"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="left_shoulder_pitch" type="revolute">
    <parent link="torso_link"/><child link="left_shoulder_link"/><origin xyz="0 0.22 0.33" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2.9" upper="1.4" velocity="3.0" effort="60"/>
  </joint>
  <link name="left_shoulder_roll_link">
    <inertial><origin xyz="0 0 -0.05"/><mass value="0.8"/><inertia ixx="0.00107" iyy="0.00107" izz="0.00081" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.05"/><geometry><cylinder radius="0.045" length="0.1"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="left_shoulder_roll" type="revolute">
    <parent link="left_shoulder_link"/><child link="left_shoulder_roll_link"/><origin xyz="0 0 0" rpy="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.4" upper="2.2" velocity="3.0" effort="60"/>
  </joint>
  <link name="left_upper_arm_link">
    <inertial><origin xyz="0 0 -0.115"/><mass value="1.3"/><inertia ixx="0.0063" iyy="0.0063" izz="0.00115" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.115"/><geometry><cylinder radius="0.042" length="0.23"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.115"/><geometry><cylinder radius="0.042" length="0.23"/></geometry></collision>
  </link>
  <joint name="left_shoulder_yaw" type="revolute">
    <parent link="left_shoulder_roll_link"/><child link="left_upper_arm_link"/><origin xyz="0 0 -0.1" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.0" upper="2.0" velocity="3.0" effort="35"/>
  </joint>
  <link name="left_elbow_link">
    <inertial><origin xyz="0 0 -0.05"/><mass value="0.7"/><inertia ixx="0.00081" iyy="0.00081" izz="0.000454" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.05"/><geometry><cylinder radius="0.036" length="0.1"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.09"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="left_elbow" type="revolute">
    <parent link="left_upper_arm_link"/><child link="left_elbow_link"/><origin xyz="0 0 -0.23" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2.6" upper="0.0" velocity="3.0" effort="35"/>
  </joint>
  <link name="left_forearm_link">
    <inertial><origin xyz="0 0 -0.11"/><mass value="0.8"/><inertia ixx="0.00346" iyy="0.00346" izz="0.000462" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.11"/><geometry><cylinder radius="0.034" length="0.22"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.11"/><geometry><cylinder radius="0.034" length="0.22"/></geometry></collision>
  </link>
  <joint name="left_forearm_roll" type="revolute">
    <parent link="left_elbow_link"/><child link="left_forearm_link"/><origin xyz="0 0 -0.1" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.6" upper="2.6" velocity="4.0" effort="12"/>
  </joint>
  <link name="left_wrist_link">
    <inertial><origin xyz="0 0 0"/><mass value="0.35"/><inertia ixx="0.000192" iyy="0.000192" izz="0.000192" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.037"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="left_wrist_pitch" type="revolute">
    <parent link="left_forearm_link"/><child link="left_wrist_link"/><origin xyz="0 0 -0.22" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.8" upper="1.8" velocity="4.0" effort="12"/>
  </joint>
  <link name="left_hand_link">
    <inertial><origin xyz="0 0 -0.06"/><mass value="0.55"/><inertia ixx="0.000434" iyy="0.000434" izz="0.000282" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.06"/><geometry><cylinder radius="0.032" length="0.08"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.06"/><geometry><cylinder radius="0.032" length="0.08"/></geometry></collision>
    <visual><origin xyz="0 -0.004 -0.15"/><geometry><box size="0.016 0.008 0.1"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 -0.004 -0.15"/><geometry><box size="0.016 0.008 0.1"/></geometry></collision>
    <visual><origin xyz="0.045 0 -0.055"/><geometry><box size="0.04 0.03 0.025"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="left_wrist_roll" type="revolute">
    <parent link="left_wrist_link"/><child link="left_hand_link"/><origin xyz="0 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.6" upper="2.6" velocity="4.0" effort="12"/>
  </joint>
  <link name="left_finger_link">
    <inertial><origin xyz="0 0 -0.05"/><mass value="0.05"/><inertia ixx="4.19e-05" iyy="4.27e-05" izz="1.33e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.05"/><geometry><box size="0.016 0.008 0.1"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 -0.05"/><geometry><box size="0.016 0.008 0.1"/></geometry></collision>
  </link>
  <joint name="left_gripper" type="revolute">
    <parent link="left_hand_link"/><child link="left_finger_link"/><origin xyz="0 0.004 -0.1" rpy="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="0.0" upper="0.7" velocity="4.0" effort="4"/>
  </joint>
  <link name="left_grasp_frame"/>
  <joint name="left_grasp_point" type="fixed">
    <parent link="left_hand_link"/><child link="left_grasp_frame"/><origin xyz="0 0 -0.198" rpy="0 0 0"/>
  </joint>
  <link name="left_wrist_camera_frame"/>
  <joint name="left_wrist_camera_mount" type="fixed">
    <parent link="left_hand_link"/><child link="left_wrist_camera_frame"/><origin xyz="0.055 0 -0.075" rpy="-3.3416 0 -1.5708"/>
  </joint>
  <link name="right_shoulder_link">
    <inertial><origin xyz="0 0 0"/><mass value="1.0"/><inertia ixx="0.00144" iyy="0.00144" izz="0.00144" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.06"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="right_shoulder_pitch" type="revolute">
    <parent link="torso_link"/><child link="right_shoulder_link"/><origin xyz="0 -0.22 0.33" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2.9" upper="1.4" velocity="3.0" effort="60"/>
  </joint>
  <link name="right_shoulder_roll_link">
    <inertial><origin xyz="0 0 -0.05"/><mass value="0.8"/><inertia ixx="0.00107" iyy="0.00107" izz="0.00081" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.05"/><geometry><cylinder radius="0.045" length="0.1"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="right_shoulder_roll" type="revolute">
    <parent link="right_shoulder_link"/><child link="right_shoulder_roll_link"/><origin xyz="0 0 0" rpy="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-2.2" upper="0.4" velocity="3.0" effort="60"/>
  </joint>
  <link name="right_upper_arm_link">
    <inertial><origin xyz="0 0 -0.115"/><mass value="1.3"/><inertia ixx="0.0063" iyy="0.0063" izz="0.00115" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.115"/><geometry><cylinder radius="0.042" length="0.23"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.115"/><geometry><cylinder radius="0.042" length="0.23"/></geometry></collision>
  </link>
  <joint name="right_shoulder_yaw" type="revolute">
    <parent link="right_shoulder_roll_link"/><child link="right_upper_arm_link"/><origin xyz="0 0 -0.1" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.0" upper="2.0" velocity="3.0" effort="35"/>
  </joint>
  <link name="right_elbow_link">
    <inertial><origin xyz="0 0 -0.05"/><mass value="0.7"/><inertia ixx="0.00081" iyy="0.00081" izz="0.000454" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.05"/><geometry><cylinder radius="0.036" length="0.1"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.09"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="right_elbow" type="revolute">
    <parent link="right_upper_arm_link"/><child link="right_elbow_link"/><origin xyz="0 0 -0.23" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2.6" upper="0.0" velocity="3.0" effort="35"/>
  </joint>
  <link name="right_forearm_link">
    <inertial><origin xyz="0 0 -0.11"/><mass value="0.8"/><inertia ixx="0.00346" iyy="0.00346" izz="0.000462" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.11"/><geometry><cylinder radius="0.034" length="0.22"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.11"/><geometry><cylinder radius="0.034" length="0.22"/></geometry></collision>
  </link>
  <joint name="right_forearm_roll" type="revolute">
    <parent link="right_elbow_link"/><child link="right_forearm_link"/><origin xyz="0 0 -0.1" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.6" upper="2.6" velocity="4.0" effort="12"/>
  </joint>
  <link name="right_wrist_link">
    <inertial><origin xyz="0 0 0"/><mass value="0.35"/><inertia ixx="0.000192" iyy="0.000192" izz="0.000192" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.037"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="right_wrist_pitch" type="revolute">
    <parent link="right_forearm_link"/><child link="right_wrist_link"/><origin xyz="0 0 -0.22" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.8" upper="1.8" velocity="4.0" effort="12"/>
  </joint>
  <link name="right_hand_link">
    <inertial><origin xyz="0 0 -0.06"/><mass value="0.55"/><inertia ixx="0.000434" iyy="0.000434" izz="0.000282" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.06"/><geometry><cylinder radius="0.032" length="0.08"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.06"/><geometry><cylinder radius="0.032" length="0.08"/></geometry></collision>
    <visual><origin xyz="0 0.004 -0.15"/><geometry><box size="0.016 0.008 0.1"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0.004 -0.15"/><geometry><box size="0.016 0.008 0.1"/></geometry></collision>
    <visual><origin xyz="0.045 0 -0.055"/><geometry><box size="0.04 0.03 0.025"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="right_wrist_roll" type="revolute">
    <parent link="right_wrist_link"/><child link="right_hand_link"/><origin xyz="0 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.6" upper="2.6" velocity="4.0" effort="12"/>
  </joint>
  <link name="right_finger_link">
    <inertial><origin xyz="0 0 -0.05"/><mass value="0.05"/><inertia ixx="4.19e-05" iyy="4.27e-05" izz="1.33e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.05"/><geometry><box size="0.016 0.008 0.1"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 -0.05"/><geometry><box size="0.016 0.008 0.1"/></geometry></collision>
  </link>
  <joint name="right_gripper" type="revolute">
    <parent link="right_hand_link"/><child link="right_finger_link"/><origin xyz="0 -0.004 -0.1" rpy="0 0 0"/>
    <axis xyz="-1 0 0"/><limit lower="0.0" upper="0.7" velocity="4.0" effort="4"/>
  </joint>
  <link name="right_grasp_frame"/>
  <joint name="right_grasp_point" type="fixed">
    <parent link="right_hand_link"/><child link="right_grasp_frame"/><origin xyz="0 0 -0.198" rpy="0 0 0"/>
  </joint>
  <link name="right_wrist_camera_frame"/>
  <joint name="right_wrist_camera_mount" type="fixed">
    <parent link="right_hand_link"/><child link="right_wrist_camera_frame"/><origin xyz="0.055 0 -0.075" rpy="-3.3416 0 -1.5708"/>
  </joint>
</robot>
