within Suspension;
package Units "SI types"
  type Time = Real(final quantity="Time", final unit="s");
  type Frequency = Real(final quantity="Frequency", final unit="Hz");
  type Length = Real(final quantity="Length", final unit="m");
  type Velocity = Real(final quantity="Velocity", final unit="m/s");
  type Acceleration = Real(final quantity="Acceleration", final unit="m/s2");
  type Mass = Real(final quantity="Mass", final unit="kg", min=0);
  type Force = Real(final quantity="Force", final unit="N");
  type Stiffness = Real(final quantity="TranslationalSpringConstant", final unit="N/m");
  type Damping = Real(final quantity="TranslationalDampingConstant", final unit="N.s/m");
  type Angle = Real(final quantity="Angle", final unit="rad");
  type AngularVelocity = Real(final quantity="AngularVelocity", final unit="rad/s");
  type AngularAcceleration = Real(final quantity="AngularAcceleration", final unit="rad/s2");
  type Inertia = Real(final quantity="MomentOfInertia", final unit="kg.m2", min=0);
  type Torque = Real(final quantity="Torque", final unit="N.m");
  type RotationalStiffness = Real(final quantity="RotationalSpringConstant", final unit="N.m/rad");
  type Energy = Real(final quantity="Energy", final unit="J");
  type Ratio = Real(final quantity="Ratio", final unit="1");
  type Area = Real(final quantity="Area", final unit="m2");
  type Volume = Real(final quantity="Volume", final unit="m3");
  type Pressure = Real(final quantity="Pressure", final unit="Pa");
  type Temperature = Real(final quantity="ThermodynamicTemperature", final unit="K", min=0);
  type MassFlow = Real(final quantity="MassFlowRate", final unit="kg/s");
  type Power = Real(final quantity="Power", final unit="W");
  type Conductance = Real(final quantity="SonicConductance", final unit="m3/(s.Pa)", min=0);
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Text(extent={{-70,-45},{70,45}}, textString="SI", textColor={64,64,64})}),
    Documentation(info="<html>
<p>The quantities that the library uses.</p>
</html>"));
end Units;
