<View>
  <Header value="Is this triple correct?"/>
  <Text name="s" value="$s"/>
  <Text name="p" value="$p"/>
  <Text name="o" value="$o"/>
  <Text name="evidence" value="$evidence"/>
  <Choices name="verdict" toName="o" choice="single" showInline="true" required="true">
    <Choice value="correct" hotkey="1"/>
    <Choice value="wrong" hotkey="2"/>
    <Choice value="unsure" hotkey="3"/>
  </Choices>
</View>
