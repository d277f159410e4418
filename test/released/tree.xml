<?xml version="1.0" encoding="UTF-8"?>
<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Sequence name="shift">
      <Script code="laps := 0; note := 'café ' .. 'run'"/>
      <Charge level="{charge}"/>
      <IsOneOf code="104" codes="100;104"/>
      <IsReady/>
      <Repeat num_cycles="2">
        <SubTree ID="Lap" name="lap" place="store" _autoremap="true" _onSuccess="laps += 1"/>
      </Repeat>
      <Parallel success_count="1" failure_count="2">
        <RosAction name="dock" action_name="dock" type="patrol_msgs/action/Dock"
                   goal.percentage="0.9" feedback="{docking}" error="{error}"/>
        <Timeout msec="1500"><Sleep msec="4000"/></Timeout>
      </Parallel>
      <RosService service_name="gripper/set" type="std_srvs/srv/SetBool" request.data="false"
                  response="{reply}" _skipIf="charge > 0.9"/>
      <RosPublish topic_name="say" type="std_msgs/msg/String" message.data="{note}"/>
      <Say text="{note}" _skipIf="laps == 2"/>
      <StopDriving/>
      <Grip closed="true" answer="{answer}"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Lap">
    <RetryUntilSuccessful num_attempts="3">
      <Delay delay_msec="500">
        <ReactiveSequence>
          <RosSubscribe name="bumper" topic_name="bumper" type="std_msgs/msg/Bool" max_age="2"
                        message.data="{bumped}" qos.reliability="best_effort"/>
          <ScriptCondition code="!bumped"/>
          <Visit place="{place}" visits="{visits}" why="{why}"/>
        </ReactiveSequence>
      </Delay>
    </RetryUntilSuccessful>
  </BehaviorTree>
</root>
