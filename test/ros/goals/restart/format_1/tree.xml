<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Sequence>
      <Script code="large := []; steps := 0; text := 'kept'; real := 0.25"/>
      <Repeat num_cycles="300"><Script code="large = append(large, len(large))"/></Repeat>
      <Timeout msec="3600000">
        <ForEach items="1;2;3" item="{order}">
          <SubTree ID="Step" order="{order}" steps="{steps}"/>
        </ForEach>
      </Timeout>
      <ScriptCondition code="steps == 3 &amp;&amp; large[299] == 299 &amp;&amp; text == 'kept' &amp;&amp; real == 0.25"/>
      <!-- It never runs, but what each of these nodes keeps is in the file. -->
      <Parallel _skipIf="true">
        <RosAction action_name="work" type="test_msgs/action/Fibonacci" goal.order="9"/>
        <RosService service_name="ask" type="std_srvs/srv/Trigger"/>
        <RosService service_name="ask" type="std_srvs/srv/Trigger" period="1"/>
        <RosSubscribe topic_name="flag" type="std_msgs/msg/Bool"/>
        <RosWaitMessage topic_name="flag" type="std_msgs/msg/Bool"/>
        <RosPublish topic_name="flag" type="std_msgs/msg/Bool"/>
        <SequenceWithMemory><Delay delay_msec="1"><Sleep msec="1"/></Delay></SequenceWithMemory>
        <ParallelAll><RunOnce><AlwaysSuccess/></RunOnce></ParallelAll>
        <IfThenElse><AlwaysSuccess/><AlwaysSuccess/></IfThenElse>
        <WhileDoElse><AlwaysSuccess/><AlwaysSuccess/></WhileDoElse>
        <Switch2 variable="{text}" case_1="a" case_2="b"><AlwaysSuccess/><AlwaysSuccess/><AlwaysSuccess/></Switch2>
        <RetryWithBackoff num_attempts="2" delay_msec="1"><AlwaysSuccess/></RetryWithBackoff>
        <LoopInt queue="1;2" value="{order}"><AlwaysSuccess/></LoopInt>
        <WasEntryUpdated entry="{text}"/>
      </Parallel>
    </Sequence>
  </BehaviorTree>
  <BehaviorTree ID="Step">
    <RetryUntilSuccessful num_attempts="2">
      <Sequence>
        <Script code="steps += 1"/>
        <Work number="{order}" _uses="arm"/>
      </Sequence>
    </RetryUntilSuccessful>
  </BehaviorTree>
</root>
