<root BTCPP_format="4">
  <BehaviorTree ID="Mow">
    <Sequence>
      <PlanRows length="10" rows="3" path="{path}"/>
      <Log message="the last row ends at x = {path.poses[5].pose.position.x}"/>
      <RosPublish topic_name="plan" type="nav_msgs/msg/Path" message="{path}"/>
    </Sequence>
  </BehaviorTree>
</root>
