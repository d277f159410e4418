<root BTCPP_format="4">
  <BehaviorTree ID="ReadAloud">
    <Sequence>
      <!-- The parameter blackboard.file names the file. -->
      <ReadFile file="{file}" text="{text}"/>
      <Say text="{text}"/>
    </Sequence>
  </BehaviorTree>
</root>
