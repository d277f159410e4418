<root BTCPP_format="4">
  <BehaviorTree ID="Fetch">
    <Sequence>
      <Nearest points="4;0;0;1;2;0" me="0;0;0" result="{shelf}"/>
      <RosPublish topic_name="shelf" type="geometry_msgs/msg/Point" message="{shelf}"/>
      <Timeout msec="5000">
        <Lift result="{kg}"/>
      </Timeout>
      <Inverter>
        <IsHeavy kg="{kg}"/>
      </Inverter>
    </Sequence>
  </BehaviorTree>
</root>
