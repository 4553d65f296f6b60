<View>
  <Header value="Is this triple correct?"/>
  <Text name="s" value="$s_text"/>
  <Text name="p" value="$p_text"/>
  <Text name="o" value="$o_text"/>
  <Text name="evidence" value="$evidence"/>
  <Choices name="verdict" toName="o" choice="single" showInline="true" required="true">
    <Choice value="correct" hotkey="1"/>
    <Choice value="wrong" hotkey="2"/>
    <Choice value="unsure" hotkey="3"/>
  </Choices>
  <TextArea name="correction" toName="o" placeholder="If it is wrong: the right object" maxSubmissions="1" rows="1"/>
  <TextArea name="kind" toName="o" placeholder="The kind of error" maxSubmissions="1" rows="1"/>
  <TextArea name="comment" toName="o" placeholder="A comment" maxSubmissions="1" rows="2"/>
</View>
