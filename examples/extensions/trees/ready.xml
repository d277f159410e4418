<root BTCPP_format="4">
  <BehaviorTree ID="Ready">
    <Sequence>
      <TyresOk front="2.1" rear="2.3"/>
      <Sleep msec="500"/>
      <TanksOk fuel="40" oil="0" water="3"/>
    </Sequence>
  </BehaviorTree>
</root>
