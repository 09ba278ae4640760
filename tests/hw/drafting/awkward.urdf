<?xml version="1.0"?>
<!-- An arm with the gaps and oddities of real URDFs. -->
<robot name="awkward">
  <material name="grey"><color rgba="0.5 0.5 0.5 1"/></material>
  <material name="grey"><color rgba="0.5 0.5 0.5 1"/></material>
  <link name="world"/>
  <link name="base"><collision><origin xyz="0 0 0.05"/><geometry><box size="0.3 0.3 0.1"/></geometry></collision></link>
  <joint name="mount" type="floating"><parent link="world"/><child link="base"/></joint>

  <link name="turret">
    <collision><origin xyz="0 0 0.1"/><geometry><cylinder radius="0.04" length="0.2"/></geometry></collision>
  </link>
  <joint name="turret" type="continuous">
    <parent link="base"/><child link="turret"/><origin xyz="0 0 0.1"/><axis xyz="0 0 2"/>
  </joint>

  <link name="upper_arm">
    <inertial><origin xyz="0.15 0 0"/><mass value="2"/></inertial>
    <collision><geometry><mesh filename="package://awkward/meshes/upper_arm.stl"/></geometry></collision>
  </link>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><origin xyz="0 0 0.2"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0" effort="0" velocity="0"/>
  </joint>

  <link name="slide">
    <visual>
      <origin xyz="0.1 0 0"/><geometry><box size="0.2 0.03 0.03"/></geometry>
      <material><color rgba="1 0 0 1"/></material>
    </visual>
    <collision><geometry><cone/></geometry></collision>
  </link>
  <joint name="extension" type="prismatic">
    <parent link="upper_arm"/><child link="slide"/><origin xyz="0.3 0 0"/>
    <limit lower="0.02" upper="0.2" effort="80" velocity="0.3"/>
  </joint>

  <link name="palm"><collision><geometry><sphere radius="0.03"/></geometry></collision></link>
  <joint name="wrist" type="revolute"><parent link="slide"/><child link="palm"/><origin xyz="0.22 0 0"/></joint>

  <link name="jaw_a"><collision><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.01 0.02"/></geometry></collision></link>
  <joint name="finger_a" type="revolute">
    <parent link="palm"/><child link="jaw_a"/><origin xyz="0.03 0.01 0"/><axis xyz="0 0 1"/>
    <limit lower="0" upper="1.2" effort="3" velocity="2"/>
  </joint>
  <link name="jaw_b"><collision><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.01 0.02"/></geometry></collision></link>
  <joint name="finger_b" type="revolute">
    <parent link="palm"/><child link="jaw_b"/><origin xyz="0.03 -0.01 0"/><axis xyz="0 0 1"/>
    <mimic joint="finger_a" multiplier="-1" offset="-0.2"/>
  </joint>
</robot>
