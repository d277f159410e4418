<?xml version="1.0" encoding="UTF-8"?>
<!-- The tree of scripts/demo: visit three places, and recharge whenever the battery is low. -->
<root BTCPP_format="4" main_tree_to_execute="Patrol">
  <BehaviorTree ID="Patrol">
    <Sequence name="patrol">
      <RetryUntilSuccessful name="wait for the robot" num_attempts="300">
        <Sequence>
          <Sleep msec="100"/>
          <RosSubscribe name="battery heard" topic_name="battery"
                        type="sensor_msgs/msg/BatteryState"/>
        </Sequence>
      </RetryUntilSuccessful>
      <SubTree ID="Visit" name="gate" place="gate" x="4" y="0"/>
      <SubTree ID="Visit" name="store" place="store" x="4" y="3"/>
      <SubTree ID="Visit" name="office" place="office" x="0" y="3"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Visit">
    <RetryUntilSuccessful num_attempts="2">
      <Fallback>
        <!-- The guard is ticked while the robot drives. If it fails, the drive's goal is cancelled. -->
        <ReactiveSequence name="drive while charged">
          <RosSubscribe name="battery" topic_name="battery" type="sensor_msgs/msg/BatteryState"
                        message.percentage="{charge}"/>
          <ScriptCondition name="enough charge" code="charge > 0.25"/>
          <RosAction name="drive" action_name="drive" type="patrol_msgs/action/Drive"
                     goal.place="{place}" goal.x="{x}" goal.y="{y}"/>
        </ReactiveSequence>
        <!-- The place is still to be visited, so even a full battery is a reason to try again. -->
        <ForceFailure>
          <RosAction name="dock" action_name="dock" type="patrol_msgs/action/Dock"
                     goal.percentage="0.9" wait_for_cancels="true"/>
        </ForceFailure>
      </Fallback>
    </RetryUntilSuccessful>
  </BehaviorTree>
</root>
